"""From a torch graph to the compiler's IR. Both backends and the export start here."""
