# The defaults. docs/node.md describes each.
/**/par3d:
  ros__parameters:
    model: ""
    gripper: ""
    device: ""
    backend: auto
    max_cloud_age: 3.0
    up: [0.0, 0.0, 0.0]
    viewpoint: [0.0, 0.0, 0.0]
