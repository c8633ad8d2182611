"""ScanNet, its six language datasets and ScenePart, converted to one format."""
