"""Every way out to the web, behind one address guard."""
