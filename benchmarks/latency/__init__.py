"""How fast a cloud and a command become a grasp. docs/performance.md describes the method."""
