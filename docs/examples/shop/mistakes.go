package main

// A Mistake is one way to get the shop wrong. The zero value is none.
type Mistake string

// These go against RabbitMQ's guides to reliability and to publisher confirms.
const (
	NoConfirms        Mistake = "no-confirms"
	IgnoresNacks      Mistake = "ignores-nacks"
	ForgetsUnsent     Mistake = "forgets-unconfirmed"
	TransientMessages Mistake = "transient-messages"
	TransientQueue    Mistake = "transient-queue"
	AutoDeleteQueue   Mistake = "auto-delete-queue"
	AutoAck           Mistake = "auto-ack"
	AcksFirst         Mistake = "acks-before-the-work"
	NotIdempotent     Mistake = "not-idempotent"
	IgnoresCancel     Mistake = "ignores-cancel"
	DropsRedelivered  Mistake = "drops-redelivered"
)

// These are slips in recovery code, of the kinds that amqp091-go's issues 18, 40 and 122 discuss.
const (
	NeverReconnects   Mistake = "never-reconnects"
	DialsOnce         Mistake = "gives-up-at-a-refused-dial"
	WatchesConnection Mistake = "watches-only-the-connection"
	AssumesConfirm    Mistake = "takes-a-late-confirm-for-an-ack"
	RetriesOnce       Mistake = "retries-a-nack-once"
	NewIDs            Mistake = "new-id-for-each-try"
	SkipsReceipt      Mistake = "no-receipt-for-a-duplicate"
)
