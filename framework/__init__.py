"""The core of medalkit. Nothing is imported here, so that each subpackage costs only what it needs."""
