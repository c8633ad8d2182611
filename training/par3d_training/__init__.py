"""Data generation, training and evaluation for PAR3D."""
