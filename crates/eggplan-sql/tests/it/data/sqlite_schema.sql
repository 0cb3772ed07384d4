CREATE VIEW early AS SELECT ArtistId, count(*) FROM [Album] GROUP BY 1
/* early(ArtistId,"count(*)") */;
CREATE TABLE IF NOT EXISTS "Album"
(
    [AlbumId] INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
    [Title] NVARCHAR(160) NOT NULL ON CONFLICT IGNORE COLLATE NOCASE,
    [ArtistId] INT DEFAULT -1,
    `Unit Price` NUMERIC(10,2) DEFAULT (1 + 1),
    plays UNSIGNED BIG INT,
    anything,
    twice AS (plays * 2),
    FOREIGN KEY ([ArtistId]) REFERENCES [Artist] ([ArtistId]) ON DELETE NO ACTION ON UPDATE CASCADE
    UNIQUE ([Title] COLLATE BINARY)
);
CREATE TABLE Artist (ArtistId INT, 'name' TEXT CHECK (length(name)), CONSTRAINT [PK] PRIMARY KEY (ArtistId DESC)) STRICT, WITHOUT ROWID;
CREATE TABLE tags (tag TEXT PRIMARY KEY);
CREATE INDEX [IFK_Album] ON "Album" ([ArtistId], plays DESC) WHERE plays;
CREATE VIRTUAL TABLE search USING fts5(body);
CREATE TRIGGER touch AFTER INSERT ON Album BEGIN
    UPDATE Album SET plays = CASE WHEN plays IS NULL THEN 0 ELSE plays END;
    REPLACE INTO tags VALUES ('new');
END;
