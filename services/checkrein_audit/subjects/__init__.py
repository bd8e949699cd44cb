"""Erases one subject from every service. Audit leads, since it alone remembers runs whose working data has gone."""
