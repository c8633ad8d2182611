# The parts are model-labelled: a model chose each rule from plots, and no person has reviewed them.
# A point is on the part if its distance `along` a direction lies between `start` and `end`, in
# millimetres. A `start` of [height, distance] pairs follows a vessel's wall.
# Masses, in kg, are YCB's (Calli et al. 2015). `lay` names the axis about which a mesh is laid down.
cc0_hammer: {name: hammer, along: [0, 0, -1], start: -205, lay: x}
cc0_kitchen_knife: {name: knife, along: [0, 1, 0], start: -52, lay: y}
cc0_mug: {name: mug, along: [1, 0, 0], start: 48}
cc0_teapot: {name: teapot, along: [1, 0, 0], start: [[40, 78], [70, 76], [120, 65], [140, 62]]}
cc0_wine_bottle: {name: bottle, part: neck, along: [0, 0, 1], start: 235}
gso_mug_ace: {name: mug, along: [1, 0, 0], start: [[0, 21], [100, 26], [135, 30]]}
gso_mug_blue: {name: mug, along: [1, 0, 0], start: 46}
gso_teapot:
  {name: teapot, along: [0.72, -0.69, 0], start: [[20, 90], [50, 86], [80, 76], [105, 62], [125, 58]]}
ycb_adjustable_wrench: {name: wrench, mass: 0.252, along: [-0.5, 0.866, 0], start: -38}
ycb_fork: {name: fork, mass: 0.034, along: [1, 0, 0], start: -32}
ycb_hammer: {name: hammer, mass: 0.665, along: [0.58, -0.81, 0], start: -95}
ycb_knife: {name: knife, mass: 0.031, along: [1, 0, 0], start: -13}
ycb_mug: {name: mug, mass: 0.118, along: [1, 0, 0], start: [[72, 23], [76, 29]]}
ycb_mustard_bottle: {name: bottle, part: cap, mass: 0.603, along: [0, 0, 1], start: 153}
ycb_phillips_screwdriver: {name: screwdriver, mass: 0.097, along: [0.88, 0.47, 0], start: -44}
ycb_pitcher_base:
  {name: pitcher, mass: 0.178, along: [0.69, 0.72, 0], start: [[80, 75], [215, 83], [228, 87]]}
ycb_power_drill: {name: drill, mass: 0.895, along: [0, 1, 0], start: -46, end: 42}
ycb_scissors: {name: scissors, mass: 0.082, along: [-0.25, -0.97, 0], start: -55}
ycb_spoon: {name: spoon, mass: 0.03, along: [0.94, -0.35, 0], start: -30}
