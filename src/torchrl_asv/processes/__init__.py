"""Runs work in other processes so that none of them can outlive this one."""
