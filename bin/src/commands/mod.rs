//! LSF's commands.
