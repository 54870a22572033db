package management

import (
	"errors"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

func onUser(f func(*request, *access.User) (any, error)) action {
	return func(r *request) (any, error) {
		if u := r.e.Users()[r.names[0]]; u != nil {
			return f(r, u)
		}
		return nil, errNotFound
	}
}

func whoami(r *request) (any, error) {
	tags := []string{access.Administrator}
	if u := r.e.Users()[r.User]; u != nil && !r.unbound() {
		tags = slices.Clone(u.Tags)
	}
	return fields{"name": r.User, "tags": tags, "is_internal_user": true}, nil
}

func listUsers(r *request) (any, error) {
	return pageable(describeAll(r.e.Users().List(), definitions.User)), nil
}

func listUsersWithoutPermissions(r *request) (any, error) {
	users := slices.DeleteFunc(r.e.Users().List(), func(u *access.User) bool { return len(u.Permissions(false)) > 0 })
	return pageable(describeAll(users, definitions.User)), nil
}

func getUser(_ *request, u *access.User) (any, error) { return definitions.User(u), nil }

func putUser(r *request) (any, error) {
	name := r.names[0]
	if !slices.Contains(r.body.Keys(), "tags") {
		return nil, errors.New("tags_not_present")
	}
	existed := r.e.Users()[name] != nil
	if err := definitions.PutUser(r.e, name, r.body); err != nil {
		return nil, err
	}
	return stored(existed), nil
}

func deleteUser(r *request, u *access.User) (any, error) { return done, r.e.DeleteUser(u.Name) }

func deleteUsers(r *request) (_ any, err error) {
	r.body.Need("users")
	names := r.body.Words("users")
	if err := r.body.Err(); err != nil {
		return nil, err
	}
	for _, name := range names {
		if r.e.Users()[name] != nil {
			err = errors.Join(err, r.e.DeleteUser(name))
		}
	}
	return done, err
}

func hashPassword(r *request) (any, error) {
	hash, _ := access.NewPassword("", r.names[0]).Hash()
	return fields{"ok": hash}, nil
}
