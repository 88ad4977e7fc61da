"""The files of a results folder as typed models, with their only readers and writers."""
