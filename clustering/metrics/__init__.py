"""The referee, which scores every engine by one rule."""
