"""The FPGA families, and the device that a design is planned for."""
