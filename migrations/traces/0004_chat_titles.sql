-- An empty title marks a chat that has yet to be asked for the title that its first message gives it.
UPDATE stint_chats SET title = '' WHERE title IS NULL;

CREATE INDEX stint_chats_untitled ON stint_chats (created_at) WHERE title = '';
