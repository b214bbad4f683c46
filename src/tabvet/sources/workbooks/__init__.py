"""Excel and OpenDocument workbooks. Calamine reads the cells; `package` first looks for trouble."""
