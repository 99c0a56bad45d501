"""Drives real agent clients. Modules that name no client serve all of them."""
