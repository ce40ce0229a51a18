"""Exports a model as a folder of C. exporter.py has the steps in order."""
