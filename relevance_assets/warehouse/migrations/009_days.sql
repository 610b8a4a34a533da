ALTER TABLE internal.evaluations ADD COLUMN day DATE;
ALTER TABLE internal.evaluations ADD COLUMN backfilled BOOLEAN DEFAULT false;
