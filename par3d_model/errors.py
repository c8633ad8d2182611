"""Errors that a caller can act on. Each message names the cause and the fix."""


class Par3dError(Exception):
    """Base class of every error that bad input causes."""


class CloudError(Par3dError):
    """A cloud, or the file or message that holds it, cannot be used."""


class CommandError(Par3dError):
    """A command cannot be used."""


class ModelError(Par3dError):
    """A model folder, or the LLM it builds on, cannot be loaded."""


class ConfigError(Par3dError):
    """A recipe, gripper or option is not valid."""
