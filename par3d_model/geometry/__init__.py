"""Geometry that the network needs, computed outside it: arrays in, arrays out."""
