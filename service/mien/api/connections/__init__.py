"""Uvicorn's protocols, with the bounds that they lack on what one connection may hold and for how long."""
