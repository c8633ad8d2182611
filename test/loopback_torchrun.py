"""`torchrun` with two processes, which stays on loopback.

Its store would listen on every interface, whatever the master's address. So this opens the store
first, on a socket of its own, and torchrun shares that one.
"""

import os
import socket
import sys

COMMAND = [sys.executable, __file__]

if __name__ == "__main__":
    from torch.distributed import TCPStore, run

    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    listener = socket.create_server(("127.0.0.1", 0))
    address, port = listener.getsockname()
    store = TCPStore(
        address, port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach()
    )
    master = [f"--master-addr={address}", f"--master-port={port}", f"--local-addr={address}"]
    run.main(["--nproc-per-node=2", "--rdzv-backend=static", *master, *sys.argv[1:]])
