"""A run's workspace: a scratch copy of the project as it stood just before the incident."""

from lapse.replay.workspace.blueprint import Blueprint
from lapse.replay.workspace.scratch import Workspace

__all__ = ["Blueprint", "Workspace"]
