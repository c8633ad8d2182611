"""Grasps tried in MuJoCo. docs/grasping.md describes the trials."""
