-- How often a model has solved a task with each of the agent's strategies.
CREATE TABLE trials (
	provider TEXT NOT NULL,
	model    TEXT NOT NULL,
	strategy TEXT NOT NULL,
	tries    INTEGER NOT NULL,
	solved   INTEGER NOT NULL,
	PRIMARY KEY (provider, model, strategy)
);
