"""A first guess at what an unknown catalogue's columns mean, from their names and their values."""
