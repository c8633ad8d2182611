# The objects of docs/own-objects.md. Paths are relative to this file.
objects:
  - name: watering can
    synonyms: [plant waterer]
    meshes: watering_can.obj
    unit: 0.001
    held_by: handle
    uses: [water the plants with]
