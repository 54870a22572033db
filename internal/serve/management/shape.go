package management

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxPageSize = 500

// shape applies the query's columns to a reply and, to a list, its order and paging.
func shape(reply any, query url.Values) (any, error) {
	var columns []string
	if query.Get("columns") != "" {
		columns = strings.Split(query.Get("columns"), ",")
	}
	list, isList := reply.([]fields)
	if !isList {
		return pick(reply, columns), nil
	}
	if key := query.Get("sort"); key != "" {
		slices.SortStableFunc(list, func(a, b fields) int { return compare(a[key], b[key]) })
	}
	if query.Get("sort_reverse") == "true" {
		slices.Reverse(list)
	}
	if query.Has("page") {
		return page(list, query, columns)
	}
	return pick(list, columns), nil
}

func compare(a, b any) int {
	x, _ := a.(int)
	y, _ := b.(int)
	return cmp.Or(cmp.Compare(x, y), cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)))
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
	number, _ := strconv.Atoi(query.Get("page"))
	size, _ := strconv.Atoi(cmp.Or(query.Get("page_size"), "100"))
	if number < 1 || size < 1 || size > maxPageSize {
		return nil, fmt.Errorf("page must be 1 or more, and page_size from 1 to %d", maxPageSize)
	}
	pattern := query.Get("name")
	if query.Get("use_regex") != "true" {
		pattern = regexp.QuoteMeta(pattern)
	}
	filter, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return nil, err
	}
	total := len(list)
	list = slices.DeleteFunc(list, func(item fields) bool { return !filter.MatchString(fmt.Sprint(item["name"])) })
	pages := (len(list) + size - 1) / size
	if number > max(pages, 1) {
		reason := fmt.Sprintf("Page out of range, page: %d page size: %d, len: %d", number, size, len(list))
		return nil, &refusal{http.StatusBadRequest, "page_out_of_range", reason}
	}
	items := list[(number-1)*size : min(number*size, len(list))]
	return fields{
		"items": pick(items, columns), "item_count": len(items), "filtered_count": len(list), "total_count": total,
		"page": number, "page_size": size, "page_count": pages,
	}, nil
}
