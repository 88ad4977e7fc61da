"""Where versions come from: git repositories, the package index and folders."""
