"""The ROS 2 node: messages in and out, and no model logic."""

from pkgutil import extend_path

# Run from a checkout, this package would hide the generated messages of the installed one.
__path__ = extend_path(__path__, __name__)
