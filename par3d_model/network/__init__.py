"""The PAR3D network, in plain PyTorch."""
