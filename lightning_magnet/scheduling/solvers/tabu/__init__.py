"""Critical-block tabu search for job shops, after Nowicki and Smutnicki."""
