"""DICOM files, folders and zip files. Imported only when one is read, since pydicom is slow to import."""
