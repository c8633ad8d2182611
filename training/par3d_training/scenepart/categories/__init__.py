"""The shapes. Every `@category` in a file of this folder is found and used."""
