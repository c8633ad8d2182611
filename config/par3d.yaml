# The defaults. docs/node.md describes each. ROS wants a list's numbers all with a point, or none.
/**/par3d:
  ros__parameters:
    model: ""
    gripper: ""
    device: ""
    backend: auto
    precision: auto
    autostart: true
    cloud_topics: ["~/points"]
    fixed_frame: ""
    max_cloud_age: 3.0
    max_map_age: 30.0
    max_skew: 0.5
    tf_timeout: 0.5
    encode_ahead: true
    up: [0.0, 0.0, 0.0]
    viewpoint: [0.0, 0.0, 0.0]
    viewpoint_frame: ""
    workspace: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    # body_boxes:
    #   panda_hand: [-0.04, -0.11, -0.03, 0.04, 0.11, 0.12]
