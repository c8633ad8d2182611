"""A seeded generator of part-labelled tabletop scenes and their instructions."""
