"""CMI: Detect Behavior with Sensor Data (Kaggle, 2025)."""
