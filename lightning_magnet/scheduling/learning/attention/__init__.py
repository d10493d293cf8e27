"""The model `attention`: it encodes a problem once, and scores every legal move at each step."""
