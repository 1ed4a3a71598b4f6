"""Many files through the analysis: finding them, naming their outputs, and sharing them among the cores."""
