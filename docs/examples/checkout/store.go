package checkout

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	_ "github.com/mattn/go-sqlite3" // the driver
)

// An Order is also the body of its events.
type Order struct {
	ID    string `json:"id"`
	Cents int    `json:"cents"`
}

// A Store is the service's database.
type Store struct{ db *sql.DB }

const schema = `
CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, cents INTEGER NOT NULL, paid INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS outbox (id INTEGER PRIMARY KEY, topic TEXT NOT NULL, order_id TEXT NOT NULL, body BLOB NOT NULL, sent INTEGER NOT NULL DEFAULT 0);`

// Open opens a SQLite database, and creates its tables if it has none.
func Open(dataSource string) (*Store, error) {
	db, err := sql.Open("sqlite3", dataSource)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // SQLite has one writer
	if _, err := db.Exec(schema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{db}, nil
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Place records a new order.
func (s *Store) Place(ctx context.Context, o Order) error {
	return s.change(ctx, placedTopic, o, `INSERT INTO orders (id, cents) VALUES (?, ?)`, o.ID, o.Cents)
}

// MarkPaid does nothing to an order that is paid already.
func (s *Store) MarkPaid(ctx context.Context, o Order) error {
	return s.change(ctx, paidTopic, o, `UPDATE orders SET paid = 1 WHERE id = ? AND NOT paid`, o.ID)
}

// IsPaid reports whether the order has been marked so.
func (s *Store) IsPaid(ctx context.Context, o Order) (paid bool, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT paid FROM orders WHERE id = ?`, o.ID).Scan(&paid)
	return paid, err
}

// change runs a statement and, if that changes a row, puts an event in the outbox in the same transaction.
func (s *Store) change(ctx context.Context, topic string, o Order, statement string, arguments ...any) error {
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it fails after a commit
	result, err := tx.ExecContext(ctx, statement, arguments...)
	if err != nil {
		return err
	}
	if rows, err := result.RowsAffected(); err != nil || rows == 0 {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO outbox (topic, order_id, body) VALUES (?, ?, ?)`, topic, o.ID, body); err != nil {
		return err
	}
	return tx.Commit()
}

// An event is a row of the outbox.
type event struct {
	id           int64
	topic, order string
	body         []byte
}

// nextUnsent returns sql.ErrNoRows if there is none.
func (s *Store) nextUnsent(ctx context.Context) (e event, err error) {
	row := s.db.QueryRowContext(ctx, `SELECT id, topic, order_id, body FROM outbox WHERE NOT sent ORDER BY id LIMIT 1`)
	err = row.Scan(&e.id, &e.topic, &e.order, &e.body)
	return e, err
}

func (s *Store) markSent(ctx context.Context, e event) error {
	_, err := s.db.ExecContext(ctx, `UPDATE outbox SET sent = 1 WHERE id = ?`, e.id)
	return err
}
