-- What the gate keeps beside its findings.
ALTER TABLE internal.findings ADD COLUMN fixed_ids VARCHAR[] DEFAULT [];

ALTER TABLE internal.drift_tags ADD COLUMN stands_out BOOLEAN DEFAULT false;
