"""Score a model on ScenePart, through its public API."""
