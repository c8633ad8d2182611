"""The package's log, which tells of the backend and of slow first starts."""

import logging

LOG = logging.getLogger("par3d_model")


def send_log_to(handler: logging.Handler) -> None:
    """For the project's own programs. A caller of the library configures `logging` itself."""
    LOG.handlers = [handler]
    LOG.setLevel(logging.INFO)
