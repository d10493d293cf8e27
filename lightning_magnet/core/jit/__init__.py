"""How hot loops are compiled and cached, and the small structures that they share."""
