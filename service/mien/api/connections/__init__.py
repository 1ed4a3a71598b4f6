"""The protocol classes that uvicorn runs for each connection. They limit what a client may hold, and for how long."""
