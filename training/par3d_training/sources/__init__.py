"""Shapes and room plans from users' files and from the paper's sources, for ScenePart."""
