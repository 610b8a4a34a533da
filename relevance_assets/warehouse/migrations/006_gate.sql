-- What the gate keeps beside its findings.
ALTER TABLE internal.findings ADD COLUMN fixed_ids VARCHAR[] DEFAULT [];
