"""What is particular to 3DMIT: its dialogues, its one stage of training, and its tests."""
