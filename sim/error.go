package sim

import (
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// An Error is a refusal with the code and text that RabbitMQ gives. Input that
// no client could send, such as a table holding a func, gets an ordinary error.
type Error struct {
	// Code is the AMQP reply code, such as 406. One of 500 or more, or 320,
	// closes the connection and not just the channel.
	Code ReplyCode
	// Text begins with the code's name: "PRECONDITION_FAILED - …".
	Text string
}

// Error returns the code and the text.
func (e *Error) Error() string { return fmt.Sprintf("%d %s", e.Code, e.Text) }

// Is reports whether the target is the error's [ReplyCode].
func (e *Error) Is(target error) bool { return target == e.Code }

// A ReplyCode is the code of an AMQP error. It matches every [Error] with that code, as in errors.Is(err, sim.ErrNotFound).
type ReplyCode int

// The reply codes that the broker's methods can give.
const (
	ErrConnectionForced   ReplyCode = 320
	ErrAccessRefused      ReplyCode = 403
	ErrNotFound           ReplyCode = 404
	ErrResourceLocked     ReplyCode = 405
	ErrPreconditionFailed ReplyCode = 406
	ErrFrameError         ReplyCode = 501
	ErrResourceError      ReplyCode = 506
	ErrNotAllowed         ReplyCode = 530
	ErrNotImplemented     ReplyCode = 540
	ErrInternalError      ReplyCode = 541
)

// Error returns the code and its name.
func (c ReplyCode) Error() string { return strings.TrimSuffix(queue.Errorf(int(c), "").Error(), " - ") }

var (
	// ErrClosed is the error of a channel that was closed by its user, or whose
	// connection was dropped. One closed by an [Error] keeps returning that.
	ErrClosed = engine.ErrClosed
	// ErrBlocked is the error of a publish after [Broker.BlockPublishers], or at
	// the limit of [WithMemoryLimit], where a real client would wait.
	ErrBlocked = engine.ErrBlocked
	// ErrRefused is the error of connecting after [Broker.RefuseConnections].
	ErrRefused = engine.ErrRefused
)

func publicError(err error) error {
	if err == nil {
		return nil
	}
	if refusal := queue.AsError(err); refusal != nil {
		return &Error{ReplyCode(refusal.Code), refusal.Text}
	}
	return err
}
