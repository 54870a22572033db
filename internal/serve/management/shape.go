package management

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

const defaultPageSize, maxPageSize = 100, 500

var errPagination = &refusal{http.StatusBadRequest, "bad_request", "Pagination parameters are invalid"}

// A pageable list is one that RabbitMQ serves in pages if it is asked to. On any other it passes over the request.
type pageable []fields

// shape applies the query's columns to a reply and, to a list, its order and paging.
func shape(reply any, query url.Values) (any, error) {
	var columns []string
	if query.Get("columns") != "" {
		columns = strings.Split(query.Get("columns"), ",")
	}
	list, isList := reply.([]fields)
	long, pages := reply.(pageable)
	if pages {
		list = long
	} else if !isList {
		return pick(reply, columns), nil
	}
	if key := query.Get("sort"); key != "" {
		sorted(list, key)
	}
	if query.Get("sort_reverse") == "true" {
		slices.Reverse(list)
	}
	if pages && query.Has("page") {
		return page(list, query, columns)
	}
	return pick(list, columns), nil
}

// sorted orders a list in place by each key in turn. A dot in one leads into an object.
func sorted(list []fields, keys ...string) []fields {
	slices.SortStableFunc(list, func(a, b fields) (order int) {
		for _, key := range keys {
			if order = compare(lookUp(a, key), lookUp(b, key)); order != 0 {
				break
			}
		}
		return order
	})
	return list
}

func lookUp(f fields, key string) any {
	outer, inner, nested := strings.Cut(key, ".")
	if !nested {
		return f[key]
	}
	object, _ := f[outer].(fields)
	if object == nil {
		return nil
	}
	return lookUp(object, inner)
}

// compare puts numbers before anything else, and takes what is absent for 0.
func compare(a, b any) int {
	x, aIsNumber := number(a)
	y, bIsNumber := number(b)
	switch {
	case aIsNumber && bIsNumber:
		return cmp.Compare(x, y)
	case aIsNumber:
		return -1
	case bIsNumber:
		return 1
	}
	s, aIsText := a.(string)
	t, bIsText := b.(string)
	if !aIsText || !bIsText {
		s, t = fmt.Sprint(a), fmt.Sprint(b)
	}
	return cmp.Compare(s, t)
}

func number(value any) (n int64, is bool) {
	switch v := value.(type) {
	case nil:
	case int:
		n = int64(v)
	case int64:
		n = v
	case uint16:
		n = int64(v)
	case uint64:
		n = int64(v)
	default:
		return 0, false
	}
	return n, true
}

// pick keeps the named columns, or all if there are none. A dot leads into an object.
func pick(value any, columns []string) any {
	switch v := value.(type) {
	case []fields:
		picked := make([]any, len(v)) // never nil, which would be written as null
		for i, item := range v {
			picked[i] = pick(item, columns)
		}
		return picked
	case fields:
		if len(columns) == 0 {
			return v
		}
		picked := fields{}
		for key, item := range v {
			var inner []string
			for _, column := range columns {
				if rest, ok := strings.CutPrefix(column, key+"."); ok {
					inner = append(inner, rest)
				}
			}
			if len(inner) > 0 || slices.Contains(columns, key) {
				picked[key] = pick(item, inner)
			}
		}
		return picked
	}
	return value
}

// page also filters by name, which RabbitMQ does only when it pages.
func page(list []fields, query url.Values, columns []string) (any, error) {
	number, err := strconv.Atoi(query.Get("page"))
	size := defaultPageSize
	if err == nil && query.Has("page_size") {
		size, err = strconv.Atoi(query.Get("page_size"))
	}
	if err != nil {
		return nil, errPagination
	}
	if number < 1 || size < 1 || size > maxPageSize {
		reason := fmt.Sprintf("Invalid pagination parameters: page number %d, page size %s", number, cmp.Or(query.Get("page_size"), "undefined"))
		return nil, &refusal{http.StatusBadRequest, "invalid_pagination_parameters", reason}
	}
	pattern := query.Get("name")
	if query.Get("use_regex") != "true" {
		pattern = regexp.QuoteMeta(pattern)
	}
	matches, err := policy.Compile("(?i)" + pattern)
	if errors.Is(err, policy.ErrNotSimulated) {
		return nil, notSimulated("%v", err)
	} else if err != nil {
		return nil, errPagination
	}
	total := len(list)
	list = slices.DeleteFunc(list, func(item fields) bool { return !matches(fmt.Sprint(item["name"])) })
	pages := (len(list) + size - 1) / size
	if number > len(list)/size+1 { // a page may begin where the list ends
		reason := fmt.Sprintf("Page out of range, page: %d page size: %d, len: %d", number, size, len(list))
		return nil, &refusal{http.StatusBadRequest, "page_out_of_range", reason}
	}
	items := list[(number-1)*size : min(number*size, len(list))]
	return fields{
		"items": pick(items, columns), "item_count": len(items), "filtered_count": len(list), "total_count": total,
		"page": number, "page_size": size, "page_count": pages,
	}, nil
}
