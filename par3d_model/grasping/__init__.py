"""Antipodal grasps for a parallel gripper, from one view. Lengths are metres, and z is up."""
